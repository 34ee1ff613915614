"""The parts that screens are made of. Each draws what it is given and decides nothing."""
