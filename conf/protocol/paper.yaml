label_orders: per_item
answer: generate
debias: false
pooling: prompt
standardize: false
cross_validate: false
