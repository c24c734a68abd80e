#!/bin/sh
# The image's kernels suit the CPU that built it. A copy on the volume can also keep those compiled for another.
if cp -ru /opt/kernels "$PARTITA_DATA_DIR/" 2>/dev/null; then
    export NUMBA_CACHE_DIR="$PARTITA_DATA_DIR/kernels"
fi
exec partita "$@"
