from .bagging import BaggedTrees as BaggedTrees
from .bagging import grow_forest as grow_forest
from .camoboost import CamoBoost as CamoBoost
from .forest import TreeSettings as TreeSettings
from .inputs import TreeEncoding as TreeEncoding
from .trees import TreeDetector as TreeDetector
from .trees import monitor_training as monitor_training
from .trees import sum_by_key as sum_by_key
