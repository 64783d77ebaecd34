"""What running a repro means on every platform: its folders, its log and its launcher."""
