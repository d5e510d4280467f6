steps: [uncertainty, confidence]
