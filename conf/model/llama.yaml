name: meta-llama/Meta-Llama-3-70B-Instruct
