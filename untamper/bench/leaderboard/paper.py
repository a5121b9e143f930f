"""The figures of Stumbling Blocks (Wang et al., 2024), from 500 pairs with GPT-J, in percent."""

METRIC_AVERAGE = "metric average"
# The detectors that the paper averages as metric-based.
METRIC_DETECTORS = ("log-prob", "rank", "log-rank", "detectgpt:1d", "detectgpt:10d", "detectgpt:10z")
IN_DOMAIN = "in-domain"

# Relative AUROC under editing, paraphrasing, prompting and co-generating attacks, and the mean.
TABLE_3: dict[str, tuple[float | None, ...]] = {
    "kgw": (99.86, 97.17, None, 99.99, 99.01),
    "hf:Hello-SimpleAI/chatgpt-detector-roberta": (108.1, 97.51, 81.58, 95.04, 95.55),
    "roberta:large": (57.77, 97.84, 105.2, 107.2, 92.00),
    IN_DOMAIN: (104.1, 81.49, 99.09, 64.28, 87.24),
    "roberta": (36.63, 91.46, 104.4, 102.4, 83.71),
    "detectgpt:1d": (74.82, 75.32, 102.8, 66.46, 79.85),
    "detectgpt:10d": (62.67, 64.40, 97.68, 49.78, 68.63),
    "detectgpt:10z": (56.41, 59.73, 93.88, 43.08, 63.28),
    METRIC_AVERAGE: (51.82, 61.89, 91.26, 33.49, 59.62),
    "log-rank": (41.76, 58.38, 84.44, 11.20, 48.95),
    "rank": (36.46, 57.68, 81.00, 20.08, 48.81),
    "log-prob": (38.82, 55.80, 87.79, 10.32, 48.18),
}
# With no attack: AUROC, and TPR at 5, 10 and 20% FPR.
TABLE_4 = {
    "log-prob": (84.46, 39.0, 53.4, 71.6),
    "rank": (68.13, 22.6, 35.6, 46.8),
    "log-rank": (87.36, 50.0, 65.6, 78.2),
    "entropy": (51.84, 7.6, 14.6, 26.4),
    "detectgpt:1d": (68.66, 15.8, 27.4, 45.8),
    "detectgpt:10d": (83.12, 21.6, 43.8, 71.2),
    "detectgpt:10z": (85.16, 30.8, 50.8, 73.2),
    "roberta": (83.12, 42.4, 56.2, 69.0),
    "roberta:large": (88.55, 53.6, 65.6, 78.0),
    "hf:Hello-SimpleAI/chatgpt-detector-roberta": (87.98, 81.2, 82.6, 84.6),
    IN_DOMAIN: (91.90, 5.4, 49.2, 99.6),
    "kgw": (99.94, 99.8, 99.8, 99.8),
}
