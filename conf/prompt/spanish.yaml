# Model-translated words for the GoEmotions labels.
template: "Clasifica este texto con exactamente una emoción de esta lista: {labels} Texto: {text}"
cue: "Emoción:"
label_words:
  admiration: admiración
  amusement: diversión
  anger: ira
  annoyance: molestia
  approval: aprobación
  caring: cariño
  confusion: confusión
  curiosity: curiosidad
  desire: deseo
  disappointment: decepción
  disapproval: desaprobación
  disgust: asco
  embarrassment: vergüenza
  excitement: entusiasmo
  fear: miedo
  gratitude: gratitud
  grief: duelo
  joy: alegría
  love: amor
  nervousness: nerviosismo
  neutral: neutral
  optimism: optimismo
  pride: orgullo
  realization: comprensión
  relief: alivio
  remorse: remordimiento
  sadness: tristeza
  surprise: sorpresa
