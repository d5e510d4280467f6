# An encoder gives no answer, so it needs analysis.items=all.
name: distilbert/distilbert-base-uncased
