"""reads.py COUNT SEED: prints sequencing reads of a random genome as FASTQ, and writes the genome to ref.fa."""

import random
import sys
from pathlib import Path

BASES = "ACGT"
GENOME_LENGTH = 1_000_000
READ_LENGTH = 150
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"
BEST_QUALITY = ord("I")


def read_of(genome: str, number: int, chance: random.Random) -> str:
    """It has three wrong bases. Some also have a gap, or run into the adapter."""
    start = chance.randrange(GENOME_LENGTH - 2 * READ_LENGTH)
    bases = list(genome[start:start + READ_LENGTH + 2])
    for _ in range(3):
        bases[chance.randrange(READ_LENGTH)] = chance.choice(BASES)
    if number % 9 == 0:
        gap = chance.randrange(20, 120)
        del bases[gap:gap + 2]
    if number % 5 == 0:
        bases.insert(chance.randrange(90, 140), ADAPTER)
    return "".join(bases)[:READ_LENGTH]


def main(count: int, seed: int) -> None:
    genome = "".join(random.Random(1).choices(BASES, k=GENOME_LENGTH))
    Path("ref.fa").write_text(f">chr\n{genome}\n")
    chance = random.Random(seed)
    qualities = ["".join(chr(BEST_QUALITY - chance.randrange(place // 4 + 2)) for place in range(READ_LENGTH))
                 for _ in range(500)]
    for number in range(1, count + 1):
        print(f"@r{number}\n{read_of(genome, number, chance)}\n+\n{chance.choice(qualities)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
