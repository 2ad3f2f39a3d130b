# shellcheck shell=bash
# Takes the libraries for InfiniBand, RoCE, EFA and Slingshot out of an environment. NCCL and a
# site's NCCL plug-in load these by name, and must get the site's own, which match its drivers. Any
# copy in our folders would be found first. Sourced by env.sh.

# leave_network_to_site PREFIX
leave_network_to_site() {
  local prefix=$1
  if [[ -e $prefix/lib/libmpi.so ]]; then unlink_libfabric "$prefix/lib" || return; fi
  find "$prefix/conda-meta" \( -name 'rdma-core-*' -o -name 'libfabric*' \) \
    -exec sed -nE 's|^ *"(lib/[^"]*\.so[.0-9]*)",?$|\1|p' {} + | (cd "$prefix" && xargs rm -f)
}

# unlink_libfabric FOLDER: links Open MPI's libraries in FOLDER to no_fabric.c in place of libfabric.
unlink_libfabric() {
  local folder=$1 source patchelf compiler library symbol flags=()
  source=$(dirname "${BASH_SOURCE[0]}")/no_fabric
  patchelf=$(environment pack)/bin/patchelf &&
    compiler=$(environment build)/bin/x86_64-conda-linux-gnu-gcc &&
    "$compiler" -shared -fPIC -o "$folder/libno_fabric.so" "$source.c" \
      -Wl,-soname,libno_fabric.so,--version-script,"$source.map" || return
  for symbol in dupinfo fabric freeinfo getinfo open strerror tostr version; do
    flags+=(--clear-symbol-version "fi_$symbol")
  done
  for library in "$folder"/lib{mpi,open-pal}*.so "$folder"/openmpi/*.so; do
    # The file is a hard link into conda's package cache, so it is replaced rather than edited.
    library=$(realpath "$library")
    "$patchelf" --replace-needed libfabric.so.1 libno_fabric.so --output "$library.new" "$library" &&
      "$patchelf" "${flags[@]}" "$library.new" && mv "$library.new" "$library" || return
  done
}
