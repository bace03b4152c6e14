"""Which cache each kind of model has."""

from distil.contract.provider.caches import automatic, breakpoints, markers
from distil.contract.provider.facts import Caching

CACHES = {
    Caching.MARKERS: markers.use,
    Caching.BREAKPOINTS: breakpoints.use,
    Caching.AUTOMATIC: automatic.use,
}
