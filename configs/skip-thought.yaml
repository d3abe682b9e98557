# A skip-thought model: a GRU encodes a sentence, and two GRUs decode the sentences beside it.
# These are the default settings. Copy this file, name your text, and change what you need.
# A key that starts with # has a default that follows from the other settings.
# docs/reference/configuration.md lists every key.
seed: 1
data:
  # corpus: my-texts/    # a file, a folder or a glob; or give it by --set data.corpus=PATH
  # dev: my-dev-texts/   # without it, 5% of the sentences are held out
  lowercase: true
  max_length: 30         # longer sentences are cut to this many tokens in training
  vocab_size: 20000      # rarer words are unknown
embedding:
  # init: word2vec       # or a file of word vectors; without it, the word channel's vectors
  # size: 300
  trainable: true
model:
  encoder: gru           # or lstm, or cnn
  hidden_size: 512       # the two directions share it
  bidirectional: true
  # pooling: [mean, max] # how the encoder's states become the thought vector; or last
  decoder: gru
  decoder_size: 192      # raise it for more fluent sentences
  conditional: true      # the decoders see the thought vector at every step
  word_share: auto       # the word channel's share of a cosine; 0 leaves the network alone
objective:
  decoders: 1            # the masked loss on the previous and the next sentence
  # contrastive: 1       # picking those two from the batch; 0 gives the model of the paper
train:
  batch_size: 128
  max_epochs: 3
  # max_minutes: 30
  patience: 3            # evaluations without a lower dev loss
  learning_rate: 0.006
  dropout: 0.1
  softmax: sampled       # or full
  kernel: fast           # or seq2seq, which runs TrainingHelper and dynamic_decode
