steps: [vectors]
