"""The integer program: its operations, their range proof, their reference interpreter and the lowering to them."""
