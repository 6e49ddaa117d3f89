-- Classifies a JPEG or PNG picture with ResNet-18. The network is written here with mt.nn, using pretrained weights.
--
--   scripts/fetch-model timm/resnet18.a1_in1k resnet18
--   scripts/fetch-model microsoft/resnet-50 imagenet config.json
--   scripts/run examples/models/classify.lua resnet18 photo.jpg imagenet/config.json
--
-- The last file is optional. It has the names of ImageNet's classes, which this model's own files lack.
local mt = require "moontensor"
local nn = mt.nn

local SIZE, GUESSES = 224, 5
local MEAN = mt.tensor({ 0.485, 0.456, 0.406 }, "float32"):reshape { 3, 1, 1 }
local DEVIATION = mt.tensor({ 0.229, 0.224, 0.225 }, "float32"):reshape { 3, 1, 1 }

local model_folder, picture_path, names_path = arg[1], arg[2], arg[3]
if not picture_path then error("usage: classify.lua MODEL PICTURE [NAMES]", 0) end
local weights = mt.load(model_folder .. "/model.safetensors", { mmap = true })

local function convolve(name, x, stride)
  local weight = weights[name .. ".weight"]
  return nn.conv2d(x, weight, nil, { stride = stride, padding = math.floor(weight.shape[4] / 2) })
end

local function norm(name, x)
  local mean, variance = weights[name .. ".running_mean"], weights[name .. ".running_var"]
  return nn.batch_norm(x, mean, variance, weights[name .. ".weight"], weights[name .. ".bias"])
end

-- A block that halves the picture must halve its shortcut too.
local function block(name, x, halves)
  local y = norm(name .. ".bn1", convolve(name .. ".conv1", x, halves and 2 or 1)):relu()
  y = norm(name .. ".bn2", convolve(name .. ".conv2", y, 1))
  if halves then x = norm(name .. ".downsample.1", convolve(name .. ".downsample.0", x, 2)) end
  return (x + y):relu()
end

local function resnet18(x)
  x = nn.max_pool2d(norm("bn1", convolve("conv1", x, 2)):relu(), 3, { stride = 2, padding = 1 })
  for layer = 1, 4 do
    x = block(("layer%d.0"):format(layer), x, layer > 1)
    x = block(("layer%d.1"):format(layer), x, false)
  end
  return nn.linear(x:mean { axis = { 3, 4 } }, weights["fc.weight"], weights["fc.bias"])
end

-- The picture's middle square, as {1, 3, SIZE, SIZE}. Alpha is dropped, and grey spreads over the three colours.
local function prepare(picture)
  local height, width, channels = picture.shape[1], picture.shape[2], picture.shape[3]
  local side = math.min(height, width)
  local top, left = math.floor((height - side) / 2), math.floor((width - side) / 2)
  local square = picture[{ { top + 1, top + side }, { left + 1, left + side }, { 1, channels < 3 and 1 or 3 } }]
  -- Averaging smooths as it shrinks, which nn.interpolate does not.
  local small = nn.adaptive_avg_pool2d(square:permute_dims({ 3, 1, 2 }):astype "float32", SIZE)
  local white = picture.dtype == "uint16" and 65535 or 255
  return ((small / white - MEAN) / DEVIATION):reshape { 1, 3, SIZE, SIZE }
end

-- ImageNet numbers its classes from 0.
local names = {}
if names_path then
  for line in io.lines(names_path) do
    local number, name = line:match '"(%d+)": "(.*)"'
    if number then names[tonumber(number) + 1] = name end
  end
end

local probabilities, classes = nn.softmax(resnet18(prepare(mt.load(picture_path)))[1]):topk(GUESSES)
for i, class in classes:ipairs() do
  print(("%.4f  %s"):format(probabilities[i], names[class] or ("class %d"):format(class - 1)))
end
