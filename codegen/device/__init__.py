"""The device: its register map, its boards, and the sources of its firmware."""
