# Chinese prose, a character a token. Give data.corpus by --set.
data:
  max_length: 50  # characters
  min_count: 2
embedding:
  init: word2vec
  size: 200
model:
  hidden_size: 384
train:
  batch_size: 64
  learning_rate: 0.001
  max_epochs: 6
  max_steps: 800
  checkpoint_every: 400
