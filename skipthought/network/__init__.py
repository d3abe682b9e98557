"""What the network computes, written once against the ops, and the back ends that run them."""
