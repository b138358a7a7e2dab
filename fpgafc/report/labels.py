"""What the keys of the results are called, on the page and in the terminal."""

PREDICTORS = {
    "model": "Frozen model",
    "float": "Float network",
    "logistic": "Logistic regression",
    "majority": "Majority class",
    "persistence": "Persistence",
    "drift": "Drift",
    "ewma": "EWMA",
    "ridge": "Ridge on 48 steps",
}
CLASS_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mse": "MSE",
    "balanced_accuracy": "Balanced accuracy",
}
STAGES = {
    "cpu": "Step graph in numpy",
    "cpu_compiled": "Step graph in C",
    "hls": "hls4ml C simulation, Vitis HLS project",
    "hls_vivado": "hls4ml C simulation, Vivado HLS project",
    "rtl": "RTL through the DMA driver",
    "rtl_stalled": "RTL, with random gaps and stalls",
}
RESOURCES = {"lut": "LUTs", "ff": "Flip-flops", "dsp": "DSPs", "bram": "Block RAMs"}
