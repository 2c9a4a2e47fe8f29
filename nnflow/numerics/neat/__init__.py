"""NEAT (Stanley and Miikkulainen 2002): evolve the weights and shape of a feed-forward network."""
