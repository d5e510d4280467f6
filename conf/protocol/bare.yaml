# @package _global_
# The text alone: no instruction, label list or answer.
prompt:
  template: "{text}"
  cue: ""
  chat: false

protocol:
  answer: none
