# books.yaml with Quick-Thought's loss alone (Logeswaran and Lee 2018). It has no decoders, so it
# trains faster and cannot generate. Give data.corpus, data.dev and embedding.init by --set.
embedding:
  trainable: false
  expand: true
model:
  hidden_size: 600
  bidirectional: true
  pooling: [mean, max]
  word_share: 0.5  # chosen on the standard tasks, not for search
objective:
  decoders: 0
  contrastive: 1
train:
  learning_rate: 0.001
  max_epochs: 6
  max_steps: 6000
  checkpoint_every: 2000
