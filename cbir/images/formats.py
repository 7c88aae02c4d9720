"""What the decoder accepts. Importing this loads no codec, so a rescan stays quick."""

# Bump when the same file would give other pixels: stored features are then recomputed.
VERSION = "2"

MAX_PIXELS = 260_000_000
MAX_FILE_BYTES = 2_000_000_000
# For decoding one picture. Only codecs that hold several copies of a huge picture reach it.
MAX_MEMORY = 1_750_000_000
# Of all the later frames or pages of one file. Past either, it equals no other file's picture.
MAX_FRAMES, MAX_FRAME_PIXELS = 2_000, 500_000_000

_PICTURES = (
    "jpg jpeg jpe jfif mpo png apng webp avif avifs gif bmp tif tiff heic heif hif "
    "jp2 j2k jpf jpx pbm pgm ppm pnm pfm psd jxl"
)
_CAMERA_RAW = (
    "3fr arw bay cr2 cr3 crw cs1 dc2 dcr dng erf fff iiq k25 kdc mdc mef mos mrw nef nrw orf ori "
    "pef pxn qtk raf raw rdc rw2 rwl sr2 srf srw sti"
)
RAW_SUFFIXES = frozenset(f".{name}" for name in _CAMERA_RAW.split())
SUFFIXES = RAW_SUFFIXES | {f".{name}" for name in _PICTURES.split()}
