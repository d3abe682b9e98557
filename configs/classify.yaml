# A classifier, in any language: a GRU joined with the word channel.
# Give data.corpus by --set, and data.text_field and data.label_field unless they are `text` and `label`.
# It gains from embedding.init (a file of word vectors) or teacher.model, if you give one.
data:
  label_field: label
model:
  hidden_size: 256
  pooling: max
  decoder_size: 64
  word_share: auto  # 1, which trains no network, until there are 2,500 labels. Then 0.5
objective:
  labels: 1
  decoders: 0
  contrastive: 0
  teacher: 0  # a teacher gives the first word vectors, and finds the neighbours of each row
train:
  batch_size: 64
  learning_rate: 0.005
  dropout: 0.3
  sampled_words: 256
  max_epochs: null
  max_steps: auto  # by the number and the length of the rows
  patience: null
  checkpoint_every: 800
  log_every: 100
teacher:
  keep: auto
  budget: 150000
