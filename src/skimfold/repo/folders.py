"""Relative paths with forward slashes, and the folders that hold them."""

import os


def tidy_path(printed: str) -> str:
    """A relative path as a search program printed it, in the form that the rest of this package uses."""
    return printed.replace(os.sep, "/").removeprefix("./")


def folder_of(path: str) -> str:
    """The folder that holds a file or folder. It ends in a slash, and the top one is empty."""
    return path[: path.rfind("/", 0, -1) + 1]


def folders_above(path: str) -> list[str]:
    """From the nearest to the top one."""
    folders = [folder_of(path)]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders
