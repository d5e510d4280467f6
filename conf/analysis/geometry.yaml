steps: [geometry]
