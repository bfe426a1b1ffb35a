"""The figures that the paper prints. Its solve times are in ``results``. Nothing heavy is imported here."""

TRIALS = 100
CONFIDENCE = 0.95

# Experiment 1: the radius at which the worst-case loss is 95% reliable, by the number of training rows.
RELIABLE_RADIUS = {10: 0.2, 100: 0.02, 1000: 0.003}

# Figure 3(c): the risk bounds at one radius, which are said to cover the true risk in 95% of the trials.
CLASSIFIER_RADIUS = 0.003  # of the fit whose risk is bounded
RISK_RADIUS = 0.05
RISK_BOUNDS = (0.0, 0.19)

# Table 1: the mean and standard deviation of the CCR, in percent, and then those of the CVaR.
TABLE1 = {
    "ionosphere": {
        "LR": (84.8, 4.3, 10.5, 6.9),
        "RLR": (86.1, 3.1, 4.2, 1.5),
        "DRLR": (87.0, 2.6, 3.5, 2.0),
    },
    "thoracic": {
        "LR": (82.7, 2.0, 3.0, 1.9),
        "RLR": (83.1, 2.0, 2.3, 0.3),
        "DRLR": (83.8, 2.0, 2.2, 0.2),
    },
    "breast-cancer": {
        "LR": (94.4, 1.8, 20.3, 15.1),
        "RLR": (95.5, 1.2, 1.3, 0.4),
        "DRLR": (95.8, 1.2, 0.9, 0.2),
    },
    "mnist-1v7": {
        "LR": (97.8, 0.6, 3.9, 2.8),
        "RLR": (98.0, 0.3, 0.67, 0.13),
        "DRLR": (98.6, 0.2, 0.38, 0.06),
    },
    "mnist-4v9": {
        "LR": (93.7, 1.1, 8.7, 6.5),
        "RLR": (94.6, 0.5, 1.45, 0.20),
        "DRLR": (95.1, 0.4, 1.09, 0.08),
    },
    "mnist-5v6": {
        "LR": (94.9, 1.6, 14.1, 9.5),
        "RLR": (95.7, 0.5, 1.35, 0.20),
        "DRLR": (96.7, 0.4, 0.84, 0.08),
    },
}
