// The daemon's codes, in both languages.
import { glossary } from "./language.js";

export const causeName = glossary({
  too_hot: ["Too hot", "温度过高"],
  heating_too_fast: ["Heating too fast", "升温过快"],
  not_heating: ["Failing to heat", "升温不足"],
  outside_band: ["Outside the good band", "偏离优质区间"],
  poor_forecast: ["Poor forecast", "预测结果不佳"],
  probe_silent: ["Probe silent", "探头无读数"],
  probe_frozen: ["Probe frozen", "探头读数不变"],
  low_battery: ["Low battery", "电池电量低"],
  input_out_of_range: ["Input out of range", "输入超限"],
  estimate_out_of_range: ["Estimate out of range", "估计值超限"],
  drift: ["Drift", "漂移"],
  reference_expired: ["Reference expired", "参比已过期"],
  instrument_lost: ["Instrument lost", "仪器失联"],
  model_refused: ["Model refused", "模型未能启用"],
  station_failed: ["Station failed", "工位故障"],
  service_failed: ["Did not start", "服务未能启动"],
  backlog: ["Messages are waiting", "消息积压"],
  publish_refused: ["The broker refuses messages", "消息服务器拒收"],
  duplicate_node: ["Another node has this id", "节点编号重复"],
  disk_full: ["Disk nearly full", "磁盘将满"],
  storage_failed: ["The disk cannot be written", "磁盘无法写入"],
  database_damaged: ["A damaged database was set aside", "损坏的数据库已另存"],
  clock_untrusted: ["The clock is not set", "时钟未校准"],
  config_refused: ["The edited configuration was refused", "新配置未被采用"],
});

export const faultName = glossary({
  waiting: ["waiting", "等待读数"],
  silent: ["silent", "无信号"],
  implausible: ["implausible", "读数不可信"],
  no_port: ["no serial port", "串口不可用"],
  no_reply: ["no reply", "无应答"],
  garbled: ["garbled", "数据乱码"],
  refused: ["read refused", "读取被拒"],
  device_error: ["device error", "设备故障"],
  no_sensor: ["no sensor", "未接探头"],
  no_data: ["not heard", "未收到数据"],
  stale: ["stale", "数据过期"],
  sentinel: ["failure code", "故障码"],
  out_of_range: ["impossible value", "超出量程"],
  sensor_fault: ["sensor fault", "传感器故障"],
  wrong_unit: ["wrong unit", "单位不符"],
  wrong_type: ["wrong type", "类型不符"],
});

export const statusName = glossary({
  ok: ["ok", "正常"],
  fallback: ["simpler model", "备用模型"],
  outside: ["Unlike the training data", "超出模型范围"],
  too_little_data: ["Too little data", "数据不足"],
});

export const trustName = glossary({
  synced: ["kept by NTP", "网络对时"],
  rtc: ["battery clock", "硬件时钟"],
  manual: ["set by hand", "手动校准"],
  untrusted: ["not set", "未校准"],
});

export const roleName = glossary({
  configured: ["configured", "配置文件"],
  deployed: ["deployed", "已部署"],
  shadow: ["in shadow", "影子运行"],
});

/** Names that users choose. The customary ones are translated. */
export const term = glossary({
  top: ["Top", "上层"],
  middle: ["Middle", "中层"],
  bottom: ["Bottom", "下层"],
  yield: ["Yield", "出酒率"],
  grade: ["Grade", "等级"],
  moisture: ["Moisture", "水分"],
  acidity: ["Acidity", "酸度"],
  starch: ["Starch", "淀粉"],
  charge_temperature: ["Charge temperature", "入窖温度"],
  ground_temperature: ["Ground temperature", "地温"],
  label: ["Kind", "种类"],
  white: ["white", "白板"],
  dark: ["dark", "暗"],
  "check sample": ["check sample", "核查样品"],
  kind: ["Kind", "种类"],
  potato: ["potato", "马铃薯"],
  corn: ["corn", "玉米"],
  "potato starch": ["potato starch", "马铃薯淀粉"],
  "corn starch": ["corn starch", "玉米淀粉"],
  cassava: ["cassava", "木薯"],
  cells_g_l: ["Cells", "菌体浓度"],
  light_lux: ["Light", "光照"],
  air_vvm: ["Air", "通气量"],
  pressure_mpa: ["Pressure", "罐压"],
  temperature_c: ["Temperature", "温度"],
  volume_l: ["Volume", "体积"],
  ammonia_ml_h: ["Ammonia", "氨水流加"],
  glucose_g_l_h: ["Glucose feed", "葡萄糖流加"],
  stirrer_rpm: ["Stirrer", "搅拌转速"],
  ph: ["pH", "pH"],
  page: ["page", "网页"],
  panel: ["panel", "面板"],
  "remote control": ["remote control", "远程控制"],
});

export const featureName = glossary({
  start_temperature: ["Start, °C", "起始温度 °C"],
  peak_temperature: ["Peak, °C", "顶温 °C"],
  rise: ["Rise, °C", "升温幅度 °C"],
  days_to_peak: ["Days to peak", "到达顶温天数"],
  fastest_rise: ["Fastest rise, °C/day", "最快升温 °C/天"],
  fastest_rise_day: ["Day of fastest rise", "最快升温日"],
  plateau_days: ["Days near the peak", "中挺天数"],
  fall_rate: ["Fall, °C/day", "降温速率 °C/天"],
  end_temperature: ["Latest, °C", "末期温度 °C"],
  mean_temperature: ["Mean, °C", "平均温度 °C"],
  days: ["Days measured", "已测天数"],
  outlier_share: ["Rejected readings, %", "剔除读数 %"],
});
