# Code that comes with the system, a compiler or a package manager.
version: 1
name: system

library_namespaces: [std, __gnu_cxx, __cxxabiv1]

library_paths:
  - /usr/include/
  - /usr/local/include/
  - /usr/lib/
  - /include/c++/
  - /sysroot/usr/include/
  - /lib/clang/
  - /lib/gcc/
  - /.conan/
  - /.conan2/
  - /vcpkg_installed/
  - /vcpkg/installed/
  - /nix/store/
  - /rustc/
  - /rust/deps/
  - /usr/src/rustc-
  - /lib/rustlib/
  - cargo/registry/
  - cargo/git/checkouts/
  - /registry/src/
  - /include/awaitscope/
  - /runtime-hooks/
