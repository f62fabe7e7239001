"""List a study's imports, and remove one."""

from db.importing.removal.listing import PastImport, list_imports
from db.importing.removal.removing import Loss, Removal, loss_on_removal, remove_import

__all__ = ["Loss", "PastImport", "Removal", "list_imports", "loss_on_removal", "remove_import"]
