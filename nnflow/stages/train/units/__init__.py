"""What the trainers that give each row to one unit have in common: SOM, ART and MIR-max."""
