"""What can be done with a matrix of distances. Arrays in, arrays out."""
