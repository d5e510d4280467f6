"""The paper's metrics for its three models, as it words them."""

CITATION = (
    "Choi and Weber, “Latent Structure of Affective Representations in Large Language Models”, "
    "arXiv:2604.07382 (2026)"
)

PUBLISHED = {
    "google/gemma-2-9b": {
        "zero_shot/accuracy": "19.4%",
        "probe/classes": "20",
        "alignment/anew/significant_layers": "36 of 42",
        "spectrum/participation_ratio": "about 17",
        "spectrum/eigengap_layers": "16",
        "isomap/trust_gain_1": "0.161",
        "isomap/geodesic_ratio_p10": "1.00",
        "isomap/geodesic_ratio_p90": "1.80",
        "uncertainty/accuracy": "77.6%",
        "uncertainty/baseline": "69.4%",
        "uncertainty/auc": "0.813",
        "uncertainty/ece": "0.011",
    },
    "mistralai/Mistral-7B-v0.1": {
        "zero_shot/accuracy": "13.7%",
        "probe/classes": "16",
        "alignment/anew/significant_layers": "17 of 32",
        "spectrum/participation_ratio": "9–14",
        "isomap/trust_gain_1": "0.127",
        "isomap/geodesic_ratio_p10": "0.80",
        "isomap/geodesic_ratio_p90": "1.42",
        "uncertainty/accuracy": "85.7%",
        "uncertainty/baseline": "82.2%",
        "uncertainty/auc": "0.871",
        "uncertainty/ece": "0.007",
    },
    "meta-llama/Meta-Llama-3-70B-Instruct": {
        "zero_shot/accuracy": "21.3%",
        "alignment/anew/significant_layers": "34 of 80",
        "uncertainty/accuracy": "80.1%",
        "uncertainty/baseline": "75.6%",
        "uncertainty/auc": "0.822",
        "uncertainty/ece": "0.011",
    },
}
