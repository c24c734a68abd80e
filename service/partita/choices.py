"""The named choices of a fit, shared by the request schemas, the feature plan and the algorithms."""

from typing import Literal

Algorithm = Literal["kmeans", "lloyd", "elkan", "minibatch", "kmedoids", "pam", "clara", "clarans"]
Effort = Literal["auto", "plain", "fast", "balanced", "best"]
Init = Literal["auto", "k-means++", "k-means||", "random", "random-partition", "farthest", "build"]
Metric = Literal["euclidean", "cosine", "sqeuclidean", "manhattan", "haversine", "gower", "precomputed"]
KMethod = Literal["silhouette", "elbow", "calinski_harabasz", "davies_bouldin"]
EmptyCluster = Literal["relocate", "drop"]
Transform = Literal["none", "log1p"]
Scale = Literal["none", "standard", "minmax", "robust"]
Missing = Literal["mean", "median", "drop", "error"]

MEDOID_ALGORITHMS: frozenset[Algorithm] = frozenset({"kmedoids", "pam", "clara", "clarans"})
MEANS_METRICS: frozenset[Metric] = frozenset({"euclidean", "cosine"})

DEFAULT_MAX_ITER = 300
DEFAULT_TOL = 1e-5
