label_orders: per_item
answer: generate
cue_in_reply: false
debias: false
pooling: prompt
standardize: false
cross_validate: false
