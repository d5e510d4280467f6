steps: [ratings]
