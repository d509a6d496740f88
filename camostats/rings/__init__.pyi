from .export import GRAPHML_SUFFIX as GRAPHML_SUFFIX
from .export import save_rings as save_rings
from .export import tabulate_rings as tabulate_rings
from .ring import Ring as Ring
from .search import compute_ring_scores as compute_ring_scores
from .search import find_rings as find_rings
from .search import search_graph as search_graph
