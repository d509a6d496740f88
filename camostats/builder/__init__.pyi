from .inputs import Frames as Frames
from .options import build as build
from .options import build_from_files as build_from_files
from .options import build_from_recipe as build_from_recipe
from .recipe_files import RecipeFile as RecipeFile
from .recipe_files import is_recipe_file as is_recipe_file
from .recipe_files import list_tables as list_tables
