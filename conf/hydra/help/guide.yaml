app_name: affexp
header: ""
footer: ""
template: |-
  affexp: how a language model lays out emotions inside itself.

    python -m affexp experiment=demo          small model, model-written and model-labelled texts
    python -m affexp                          SmolLM2-135M on all of GoEmotions
    python -m affexp -m model=gemma,mistral   a sweep: -m, and commas between the values
    python -m affexp experiment=robustness    do the verdicts survive other analysis choices?
    python -m affexp dataset=file dataset.path=my.csv model=hf model.name=ID_OR_FOLDER
    python -m affexp.export run=RUN_OR_SWEEP_FOLDER output=paper    figures, tables and BibTeX
    mlflow ui                                 compare runs; each also has a folder under multirun/

  model=       smollm2-135m smollm2-360m smollm2-1.7b gpt2 gemma mistral llama qwen hf
               flan-t5-small distilbert
  dataset=     goemotions demo emobank stories file hub features eeg
  protocol=    robust paper bare            prompt=  english spanish
  analysis=    default geometry uncertainty ratings transfer controls steering vectors full
  experiment=  demo paper vectors robustness ablate_distance ablate_isomap_k
               ablate_min_class_count ablate_min_pair_count ablate_layers ablate_protocol
  Any key      analysis.layers=[0,-1] analysis.distance=cosine dataset.max_per_class=400 seed=1

  --cfg job         list every key with its value     --version, --hydra-help for other flags
  --config-dir DIR  use your own presets too          -m hydra/launcher=joblib|submitit_slurm
  Environment       AFFEXP_CACHE AFFEXP_DATA AFFEXP_ANEW MLFLOW_TRACKING_URI
  Other commands    python -m affexp.predict, .trace, .compare, .rerun, .similarity, .log or .cache
  A command that was stopped resumes when you run it again.
