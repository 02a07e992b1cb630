"""The estimators of Rahman, Basu Roy and Das, which keep a histogram (pdf) for each pair."""
