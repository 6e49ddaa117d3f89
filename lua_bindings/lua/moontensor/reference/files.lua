return {
  title = "Files",
  {
    name = "load",
    signature = "path: string, *, dtype: dtype?, device: device?, tensors: table?, columns: table?, header: any?, "
      .. "skip: int?, footer: int?, decimal: string?, thousands: string?, missing: table?, delimiter: string?, "
      .. "comment: any?, format: string?, float_dtype: dtype?, mmap: bool = false",
    returns = "Tensor|table value, table|integer? names_or_metadata_or_rate",
    text = "Reads a file, in the format that its extension names. .npy gives a tensor. .npz gives a table of named "
      .. "tensors. .safetensors gives such a table and its metadata, and .safetensors.index.json gives the tensors of "
      .. "all its shards. .png and .jpg give an image, {height, width, channels}. .wav gives sound, {frames, "
      .. "channels}, and its sample rate. .csv, .tsv, .txt, .dat and .data give a matrix and its column names. The "
      .. 'option `format`, such as "csv", overrides the extension. `dtype` converts all tensors, `float_dtype` '
      .. "converts only real floats, and `device` says where they go. `tensors` lists the only names to read. `mmap` "
      .. "maps the file into memory and gives read-only tensors. Text files also take `columns`, `header`, `skip`, "
      .. "`footer`, `decimal`, `thousands`, `missing`, `delimiter` and `comment`, but most need none of these. A line "
      .. "that could be data is never skipped silently: it is read, or the error names the option to give.",
    empty = "The binary formats keep 0-size and 0-D shapes. An empty text file has shape {0, 0}.",
    example = [[
local path = os.tmpname()
local file = assert(io.open(path .. ".csv", "w"))
file:write("city;rain\nOslo;1,5\nRome;0,25\n")
file:close()
local rain, names = mt.load(path .. ".csv", { columns = { "rain" } })
print(names[1], rain:sum():item()) --> rain 1.75
os.remove(path .. ".csv")
os.remove(path)]],
  },
  {
    name = "save",
    signature = "path: string, value: Tensor|table, *, names: table?, metadata: table?, compress: bool = false, "
      .. "rate: int?",
    returns = "",
    text = "Writes a file, in the format that its extension names. A tensor goes to .npy, and a table of named "
      .. "tensors to .npz or .safetensors. A matrix or a vector goes to .csv, .tsv, .txt, .dat or .data. An image "
      .. "goes to .png, and sound to .wav. The options are `names` for a text file's header, `metadata` for "
      .. ".safetensors, `compress` for .npz, and `rate`, which .wav requires. An existing file stays intact until the "
      .. "new one is complete.",
    example = [[
local path = os.tmpname()
mt.save(path .. ".npz", { w = mt.eye(2) })
print(mt.load(path .. ".npz").w == mt.eye(2)) --> true
os.remove(path .. ".npz")
os.remove(path)]],
  },
}
