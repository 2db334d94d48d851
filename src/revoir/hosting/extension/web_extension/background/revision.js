// In an unpacked folder, folder.py puts a digest of all the files here. A store keeps a packed extension up to date.
export const REVISION = "";
