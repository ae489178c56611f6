"""Work outside a session: the heavy audit, the digest, the steward, the backtest and forgetting."""
