# Chinese prose, a character a token. Give data.corpus by --set.
data:
  max_length: 50  # characters
  min_count: 2
embedding:
  size: 200
model:
  hidden_size: 384
train:
  batch_size: 64
  decay_steps: 800
  max_steps: 800
  checkpoint_every: 400
