"""`Study`, the public interface to a directory of runs. Its methods validate arguments and delegate."""
