//! Namespaces, mounts, seccomp, Landlock and cgroups.
