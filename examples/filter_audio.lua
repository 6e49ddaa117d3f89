-- Removes hum and hiss from a stream of sound, a block at a time, and saves the result at 16 kHz.
--
--   scripts/run examples/filter_audio.lua [IN.wav [OUT.wav]]
--
-- Without a file, it makes two seconds of a 1 kHz tone, with a 50 Hz hum and a 12 kHz whistle.
local mt = require "moontensor"

local signal = mt.signal
local BLOCK, NEW_RATE = 512, 16000

local function made_up_sound()
  local rate = 48000
  local angles = mt.arange(2 * rate):reshape { -1, 1 } * (2 * math.pi / rate)
  local tones = 0.4 * mt.sin(1000 * angles) + 0.3 * mt.sin(50 * angles) + 0.2 * mt.sin(12000 * angles)
  return (tones * { 1, 0.5 }):astype "float32", rate
end

local sound, rate
if arg[1] then
  sound, rate = mt.load(arg[1])
else
  sound, rate = made_up_sound()
end

-- Keep the telephone band. Each section and channel has a state, which carries over from one block to the next.
local sections = signal.butter(4, { 300, 3400 }, { btype = "bandpass", fs = rate })
local state = mt.zeros { #sections, 2, sound.shape[2] }
local blocks = {}
for first = 1, #sound, BLOCK do
  local block = sound[{ { first, math.min(first + BLOCK - 1, #sound) } }]
  blocks[#blocks + 1], state = signal.sosfilt(sections, block, { axis = 1, zi = state })
end
local filtered = mt.concat(blocks)
assert(filtered == signal.sosfilt(sections, sound, { axis = 1 }), "the blocks give what one piece gives")
print(("%d frames of %d channels, in %d blocks"):format(#sound, sound.shape[2], #blocks))

-- The strength of a frequency in the second half of the first channel, when the filter has settled.
local function decibels(x, hertz)
  local half = x[{ { math.floor(#x / 2) + 1, -1 }, 1 }]
  local levels = 20 * mt.log10(2 * mt.fft.rfft(half):abs() / #half)
  return levels[math.floor(hertz * #half / rate + 1.5)]
end
for _, hertz in ipairs { 50, 1000, 12000 } do
  if hertz < rate / 2 then
    print(("%5d Hz: %6.1f dB before, %6.1f dB after"):format(hertz, decibels(sound, hertz), decibels(filtered, hertz)))
  end
end

local path = arg[2] or "filtered.wav"
mt.save(path, signal.resample_poly(filtered, NEW_RATE, rate):astype "float32", { rate = NEW_RATE })
print("saved " .. path)
