steps: [steering]
