# An encoder gives no answer, so it has no accuracy and no confidence.
name: distilbert/distilbert-base-uncased
