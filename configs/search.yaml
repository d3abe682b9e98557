# Vectors for searching your own documents: the word channel alone, with no TensorFlow.
# Give data.corpus by --set, and for a table also data.text_field.
embedding:
  size: 512
model:
  word_share: 1
