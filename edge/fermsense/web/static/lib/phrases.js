// The daemon's sentences: [as it says them, in Chinese, and in English for the page where the daemon's speaks of the shell].
// {} stands for a name or a number, {1} repeats the first of them, and {1*} translates it as a phrase in its turn.

const ACCESS = [
  ["The password is wrong.", "密码错误。"],
  ["This node needs its password.", "请先登录。"],
  ["Too many wrong passwords. Try again in {} s.", "密码错误次数过多，请 {1} 秒后再试。"],
  ["The database cannot be read: {}.", "无法读取数据库：{1}。"],
  ["The node has not answered. See whether the command took effect.", "节点没有应答，请确认操作是否已生效。"],
];

const BATCHES = [
  ["{} already has a batch named {}. Choose another name.", "{1} 已有名为 {2} 的批次，请换一个名称。"],
  ["{} is in the future: the node's time is {}.", "{1} 晚于节点的当前时间 {2}。"],
  ["The node's clock is not set: set it first.", "节点时钟未校准，请先校准。"],
  ["{} is more than twenty years ago. Check the year.", "{1} 已是二十多年前，请检查年份。"],
  ["{} is not a date and time: write it like {}", "{1} 不是有效的时间，请按 {2} 的格式填写。"],
  ["{} has no running batch.", "{1} 没有进行中的批次。"],
  ["{} has no batch named {}.", "{1} 没有名为 {2} 的批次。"],
  ["`fermsense {} list` shows {}.", "", " "],
  ["Batch {} would end at {}, before its start, {}.", "批次 {1} 的结束时间 {2} 早于开始时间 {3}。"],
  ["{} holds one batch at a time, and {}, started at {}, is still running.", "{1} 同时只能有一个批次，{2}（{3} 开始）仍在进行中。"],
  ["{} holds one batch at a time, and {}, started at {}, ended at {}.", "{1} 同时只能有一个批次，{2} 从 {3} 持续到 {4}。"],
  ["yield is {}, but must be a per cent of the grain, such as 41.5.", "出酒率填写为 {1}，应为百分数，例如 41.5。"],
  ["{} is {}, but must be from {} to {}.", "{1}填写为 {2}，应在 {3} 至 {4} 之间。", "{1} is {2}, but must be from {3} to {4}."],
  ["The note is empty.", "备注不能为空。"],
  ["No open alarm has the id {}. It may have cleared.", "该报警已不存在，可能已经消除。"],
  ["{} had no batch at {}. Check the sampling time, or start the batch first.", "{1} 在 {2} 没有批次。请检查取样时间，或先开始批次。"],
  ["{} has no lab value {}.", "{1} 没有这条化验值。"],
  ["scan of {} on {} (model {}, simulated)", "来自 {2} 对 {1} 的扫描（模拟）", "from the scan of {1} on {2} (simulated)"],
  ["scan of {} on {} (model {})", "来自 {2} 对 {1} 的扫描", "from the scan of {1} on {2}"],
];

const CLOCK = [
  ["NTP keeps this node's clock, which reads {}. It needs no setting.", "节点已通过网络对时（{1}），无需校准。"],
  ["If it is now {}, this boot began before the previous one ended, at {}.", "若现在是 {1}，则本次开机早于上次关机的 {2}。"],
  ["Check the date and time zone; force it only if the stored times are the wrong ones.", "请检查日期和时区；只有已存记录的时间有误时才强制校准。"],
  ["{} is over a year after {}. Check the year, or force it.", "{1} 比 {2} 晚一年以上。请检查年份，或强制校准。"],
  ["the clock is not set", "时钟未校准"],
];

const BENCH = [
  ["There is no white reference for this instrument.", "这台仪器还没有白板参比。"],
  ["There is no dark reference for this instrument.", "这台仪器还没有暗参比。"],
  ["The white reference has expired.", "白板参比已过期。"],
  ["The dark reference has expired.", "暗参比已过期。"],
  ["The instrument's settings have changed since the {} reference.", "采集{1}参比后，仪器设置已改变。"],
  ["Put the white tile on the window and run `fermsense scan white`.", "请放上白板，采集白板参比。", "Put the white tile on the window and take the white."],
  ["Cover the window and run `fermsense scan dark`.", "请遮住窗口，采集暗参比。", "Cover the window and take the dark."],
  ["The detector is saturated. Shade the window, or lower the instrument's gain or lamp_percent.", "检测器饱和。请遮挡环境光，或调低仪器的增益或 lamp_percent。"],
  ["Hardly any light came back.", "几乎没有反射光。"],
  ["Cover the whole window, and scan again.", "请让样品盖满窗口后重新扫描。"],
  ["Put the white tile on the window; if it is there, the lamp is out.", "请放上白板；若已放好，则是光源不亮。"],
  ["The white is only {} as bright as it has been. Clean the tile and the window, or replace the lamp.", "白板亮度只有以往的 {1}。请清洁白板和窗口，或更换光源。"],
  ["After changing the lamp or the tile, use --new-lamp.", "更换光源或白板后，请选择“已换光源”。", "After changing the lamp or the tile, choose “New lamp”."],
  ["The lamp has {} of its brightness at the white reference. Check it and its supply.", "光源亮度只有采集参比时的 {1}，请检查光源及其供电。"],
  ["The sample is far brighter than the white reference. Take that again, with the white tile.", "样品比白板参比亮得多，请用白板重新采集参比。"],
  ["The instrument has changed since this sample's first scan. Start a new sample.", "该样品首次扫描后仪器已改变，请新建样品。"],
  ["This packing differs from the sample's others by {} in absorbance, and the limit is {}.", "本次装样与前几次的吸光度相差 {1}，限值为 {2}。"],
  ["Mix it and pack it again or, if it is another sample, name it anew.", "请混匀后重新装样；若是另一个样品，请另起名称。"],
  ["The repeats differ by {}, and the limit is {}. Keep the cup still and shaded, and scan again.", "重复扫描相差 {1}，限值为 {2}。请保持样品杯静止并遮光，再扫描一次。"],
  ["The instrument's settings have changed since the check sample was first scanned.", "核查样品首次扫描后，仪器设置已改变。"],
  ["Use --new-standard.", "请选择“设为新基准”。", "Make this scan the new standard."],
  ["Drift: {}. Clean the window and the tile, take a white, and check again.", "发现漂移：{1*}。请清洁窗口和白板，重新采集参比后再核查。"],
  ["the check sample has changed by {} in absorbance, and the limit is {}", "核查样品的吸光度变化了 {1}，限值为 {2}"],
  ["the check sample gave {}, and now gives {}", "核查样品原为 {1*}，现为 {2*}"],
  ["{} was wrong for {} of the last {} labelled samples", "最近 {3} 个已标注样品中有 {2} 个{1}判断错误"],
  ["{} is off by {} from the last {} lab values", "{1}与最近 {3} 个化验值相差 {2}"],
  ["{} is still scanning. Wait for that to finish.", "{1} 正在扫描，请稍候。"],
  ["{} has no sample named {}.", "{1} 没有名为 {2} 的样品。"],
  ["{} already has a sample named {}.", "{1} 已有名为 {2} 的样品。"],
  ["Choose another name, or add a packing to it with --again.", "请换一个名称，或打开该样品追加装样。", "Choose another name, or open it and add a packing."],
  ["{} has {} packings already. Start a new sample.", "{1} 已装样 {2} 次，请新建样品。"],
  ["{} cannot name a label. Use a word such as kind or moisture.", "{1} 不能用作标注名称，请使用“种类”“水分”之类的词。"],
  ["{} must be a number, such as 54.1, not {}.", "{1}应为数字，例如 54.1，而不是 {2}。"],
  ["{} cannot fill in a charge: a drift check has failed: {}. Mend that and scan again, or use the lab.", "{1} 不能用于入窖条件：{2*}。请排除漂移后重新扫描，或改用化验值。"],
  ["{} cannot fill in a charge: {}.", "{1} 不能用于入窖条件：{2*}。"],
  ["it was discarded", "该样品已作废"],
  ["it has {} of its {} packings", "应装样 {2} 次，目前只有 {1} 次"],
  ["no model gave its moisture, acidity or starch", "没有模型给出水分、酸度或淀粉"],
  ["The scan is kept, but the {} model cannot use it.", "扫描已保存，但{1}模型无法使用它。"],
];

const RESULTS = [
  ["The spectrum has missing points, or points without light.", "光谱有缺失或无光的点。"],
  ["The spectrum is none of {}: from {}, the likeliest, its distance is {} times the limit.", "不是{1}中的任何一种：与最接近的{2}的距离是限值的 {3} 倍。"],
  ["The spectrum is unlike those that the model was trained on: its distance is {} times the limit.", "光谱与训练样品不符：距离是限值的 {1} 倍。"],
  ["there are no readings yet", "还没有读数"],
  ["the first forecast comes on day {}", "第 {1} 天起给出预测"],
  ["there is no usable reading after day {}", "第 {1} 天之后没有可用读数"],
  ["too many readings are missing for the stage of day {}", "第 {1} 天的模型所需读数缺失过多"],
  ["too many readings are missing", "读数缺失过多"],
  ["answered without {}", "预测时缺少{1}"],
  ["in training this stage was no better than guessing", "训练时这一阶段的预测并不比猜测更准"],
  ["{} is {}, and training had {} to {}", "{1}为 {2}，训练数据的范围是 {3} 至 {4}"],
  ["{} of {} does not go with the other inputs as it did in training", "{1}为 {2}，与其他输入的关系和训练数据不符"],
  ["too few recent readings of {}", "{1}近期读数太少"],
  ["outside the model's training range", "超出模型的训练范围"],
  ["{} outside the training range", "{1}超出训练范围"],
  ["the batch is older than any in training ({} h)", "批次时长超过所有训练批次（{1} 小时）"],
  ["the last {} lab values are far from the model; check the probes, or retrain", "最近 {1} 个化验值与模型相差很大，请检查传感器或重新训练"],
  ["{} {} ± {} [simulated]", "{1} {2} ± {3}（模拟）"],
  ["{} {} ± {}", "{1} {2} ± {3}"],
];

const NODE = [
  ["{} °C for {} h", "{1} °C 已持续 {2} 小时"],
  ["{} MB free", "剩余 {1} MB"],
  ["connecting", "正在连接"],
  ["none of its channels gives a valid reading", "所有通道都没有有效读数"],
];

export const PHRASES = [...ACCESS, ...BATCHES, ...CLOCK, ...BENCH, ...RESULTS, ...NODE];
