"""The public calls, and the wiring of front ends, the interpreter and runs behind them."""
