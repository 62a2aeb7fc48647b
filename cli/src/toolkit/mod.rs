//! What the commands that read callgrind files share.
